import cv2
import numpy as np
import pytest
from skimage.morphology import thin
from skimage.restoration import denoise_tv_chambolle

from tubeseg.detect.linking.thinning import thinned
from tubeseg.detect.preprocessing import denoised


@pytest.mark.parametrize("seed", range(5))
def test_thinning_matches_scikit_image(seed):
    mask = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(80, 120)), (0, 0), 1 + seed) > 0
    np.testing.assert_array_equal(thinned(mask), thin(mask))


def test_denoising_matches_scikit_image_which_the_first_release_trained_with():
    grey = np.random.default_rng(0).random((40, 60), np.float32)
    np.testing.assert_allclose(denoised(grey), denoise_tv_chambolle(grey, weight=0.03, max_num_iter=10), atol=1e-5)
