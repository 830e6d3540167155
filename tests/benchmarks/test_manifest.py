import hashlib

from benchmarks.default import manifest


def test_a_missing_a_changed_and_a_new_set_are_named(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    for name in ("same", "changed", "new"):
        (tmp_path / "tables" / f"{name}.npz").write_text(name)
    digest = hashlib.sha256(b"same").hexdigest()
    lines = (f"tables/{name}.npz,{digest}\n" for name in ("same", "changed", "gone"))
    monkeypatch.setattr(manifest, "PATH", tmp_path / "manifest.csv")
    manifest.PATH.write_text("file,sha256\n" + "".join(lines))
    assert manifest.faults(tmp_path) == [
        "tables/changed.npz is changed",
        "tables/gone.npz is missing",
        "tables/new.npz is new",
    ]
