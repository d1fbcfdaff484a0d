import json

from tubeseg.core.folder import OutputFolder
from tubeseg.core.support import json_lines


def line(name, **more):
    return json.dumps({"id": name, "source": f"{name}.png", **more}) + "\n"


def test_a_listed_film_opens_without_the_file_being_read_again(tmp_path, monkeypatch):
    results = tmp_path / "results.jsonl"
    results.write_text("".join(line(f"film{number}") for number in range(100)))
    decode, decoded = json_lines.decode, []
    monkeypatch.setattr(json_lines, "decode", lambda text: decoded.append(text) or decode(text))
    folder = OutputFolder(tmp_path)
    updates = folder.updates()

    listed = [next(updates) for _ in range(5)]
    assert folder.get("film3") == listed[3]
    assert len(decoded) == 6
    assert len(list(updates)) == 95
    assert folder.get("film99")["source"] == "film99.png"
    assert len(decoded) == 102

    with results.open("a") as file:
        file.write(line("film3", redone=True) + line("new"))
    assert folder.get("film3")["redone"]
    assert [record["id"] for record in folder.updates()] == ["film3", "new"]
    assert len(folder.ids()) == 101
