"""What a film shows, as a header claims it. Only the terms listed here ever leave this module."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tubeseg.core.films import header

if TYPE_CHECKING:
    from pydicom import Dataset

FRONTAL_VIEWS = ("AP", "PA")
OTHER_VIEWS = (
    *("LL", "RL", "LATERAL", "LLD", "RLD", "DECUBITUS"),
    *("LLO", "RLO", "LAO", "RAO", "LPO", "RPO", "OBLIQUE", "AXIAL"),
)
CHEST, ABDOMEN = "CHEST", "ABDOMEN"
OTHER_PARTS = (
    *("SKULL", "HEAD", "JAW", "SINUS", "BREAST", "CSPINE", "LSPINE", "PELVIS", "HIP", "EXTREMITY"),
    *("ARM", "HUMERUS", "ELBOW", "FOREARM", "WRIST", "HAND", "FINGER", "THUMB"),
    *("LEG", "THIGH", "FEMUR", "KNEE", "PATELLA", "TIBIA", "ANKLE", "CALCANEUS", "FOOT", "TOE"),
)
RADIOGRAPH_MODALITIES = ("CR", "DX", "RG", "RF", "XA", "OT", "SC")
OTHER_FILMS = {"MG": "a mammogram", "IO": "a dental film", "PX": "a dental film", "BMD": "a bone density scan"}
NOT_RADIOGRAPHS = ("CT", "MR", "PT", "NM", "US", "SM", "SEG", "RTDOSE", "ES", "OP", "OPT", "ECG", "SR", "PR", "KO")
MODALITY_BY_SOP_CLASS = {"1.2": "MG", "1.3": "IO", "2": "CT", "4": "MR"}
IMAGE_STORAGE = "1.2.840.10008.5.1.4.1.1."

# Other words for the terms above.
SYNONYMS = {
    "LAT": "LATERAL",
    "LLAT": "LL",
    "RLAT": "RL",
    "XTABLE": "LATERAL",
    "SAGITTAL": "LATERAL",
    "PROFIL": "LATERAL",
    "SEITLICH": "LATERAL",
    "DECUB": "DECUBITUS",
    "OBL": "OBLIQUE",
    "THORAX": CHEST,
    "LUNG": CHEST,
    "CHESTABDOMEN": CHEST,
    "CHESTABDPELVIS": CHEST,
    "NECKCHEST": CHEST,
    "ABD": ABDOMEN,
    "ABDOMENPELVIS": ABDOMEN,
    "KUB": ABDOMEN,
    "LSSPINE": "LSPINE",
    "LUMBAR": "LSPINE",
    "CERVICAL": "CSPINE",
    "LIMB": "EXTREMITY",
    "MANDIBLE": "JAW",
}
# SNOMED CT and its older SNOMED RT codes, which hold in any language (DICOM PS3.16, CID 4009 and 4010).
CODES = {
    "AP": ("399348003", "R-10206"),
    "PA": ("272479007", "R-40888", "R-10214"),
    "LL": ("399173006", "R-10236"),
    "RL": ("399198007", "R-10232"),
    "LATERAL": ("399067008", "R-102CD", "399352003", "R-10228", "399260004", "R-10224", "30730003", "G-A145"),
    "LAO": ("399135007", "R-10220"),
    "RAO": ("399356000", "R-40985"),
    "LPO": ("399006002", "R-10212"),
    "RPO": ("399038007", "R-10210"),
    "OBLIQUE": (
        *("399182000", "R-102C1", "399184004", "R-10238", "399236003", "R-10234", "260427002", "R-40783"),
        *("399312000", "R-10208", "399059000", "R-10216", "399160007", "R-10204"),
    ),
    CHEST: ("816094009", "51185008", "T-D3000", "416550000", "R-FAB55"),
    ABDOMEN: ("818981001", "818982008", "113345001", "T-D4000"),
    "BREAST": ("76752008", "T-04000"),
}


def claimed_view(dataset: "Dataset") -> str | None:
    """The view. Of several claims, one that is not frontal wins."""
    words = _words(header.text(dataset, "ViewPosition")) + _coded_words(dataset, "ViewCodeSequence")
    view = _first_of(OTHER_VIEWS + FRONTAL_VIEWS, words)
    rows_run_front_to_back = header.text(dataset, "PatientOrientation").upper() in ("A\\F", "P\\F")
    return view or ("LATERAL" if rows_run_front_to_back else None)


def claimed_body_part(dataset: "Dataset") -> str | None:
    """The body part, from BodyPartExamined or else from AnatomicRegionSequence."""
    stated = _body_part(_words(header.text(dataset, "BodyPartExamined")))
    return stated or _body_part(_coded_words(dataset, "AnatomicRegionSequence"))


def claimed_modality(dataset: "Dataset") -> str | None:
    """The modality. A class of object that belongs to another modality overrules the attribute."""
    sop_class = header.text(dataset, "SOPClassUID") + "."
    for branch, modality in MODALITY_BY_SOP_CLASS.items():
        if sop_class.startswith(f"{IMAGE_STORAGE}{branch}."):
            return modality
    known = (*RADIOGRAPH_MODALITIES, *OTHER_FILMS, *NOT_RADIOGRAPHS)
    return _first_of(known, [header.text(dataset, "Modality").upper()])


def objections(view: str | None, body_part: str | None, modality: str | None) -> tuple[str, ...]:
    """The reasons that these claims give against taking a film for a frontal chest."""
    reasons = []
    if modality in OTHER_FILMS:
        reasons.append(f"not a chest: the header says it is {OTHER_FILMS[modality]}")
    other_view = _first_of(OTHER_VIEWS, _words(view or ""))
    if other_view:
        reasons.append(f"not an upright frontal view: the header says {other_view}")
    part = _body_part(_words(body_part or ""))
    if part in OTHER_PARTS:
        reasons.append(f"not a chest: the header says {part}")
    return tuple(reasons)


def is_abdomen(body_part: str | None) -> bool:
    """Whether `body_part` names the abdomen and not the chest."""
    return _body_part(_words(body_part or "")) == ABDOMEN


def _body_part(words: list[str]) -> str | None:
    return _first_of((CHEST, ABDOMEN, *OTHER_PARTS), words)


def _first_of(terms: Iterable[str], words: list[str]) -> str | None:
    return next((term for term in terms if term in words), None)


def _words(text: str) -> list[str]:
    return [SYNONYMS.get(word, word) for word in re.findall(r"[A-Z]+", text.upper())]


def _coded_words(dataset: "Dataset", keyword: str) -> list[str]:
    words = []
    for item in header.items(dataset, keyword):
        code = header.text(item, "CodeValue")
        terms = [term for term, codes in CODES.items() if code in codes]
        words += terms or _words(header.text(item, "CodeMeaning"))
    return words
