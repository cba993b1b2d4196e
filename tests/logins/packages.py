"""Puts a package named answer on a mirror, in the form of each kind of registry."""

import hashlib
import io
import json
import tarfile
import zipfile


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


def offer_to_npm(mirror, name="answer"):
    manifest = {"name": name, "version": "1.0.0"}
    archive = tarred({"package/package.json": json.dumps(manifest), "package/index.js": "module.exports = 42"})
    dist = {"tarball": f"{mirror.url}/{name}/-/answer-1.0.0.tgz", "shasum": hashlib.sha1(archive).hexdigest()}
    about = {"name": name, "versions": {"1.0.0": manifest | {"dist": dist}}, "dist-tags": {"latest": "1.0.0"}}
    about["time"] = {"1.0.0": "2020-01-01T00:00:00Z"}
    mirror.files |= {f"/{name}": json.dumps(about), f"/{name}/-/answer-1.0.0.tgz": archive}


def offer_to_python(mirror, name="answer"):
    wheel = f"{name}-1.0-py3-none-any.whl"
    mirror.files[f"/simple/{name}/"] = f'<a href="/files/{wheel}">{wheel}</a>'
    mirror.files[f"/files/{wheel}"] = zipped(
        {
            f"{name}.py": "ANSWER = 42",
            f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
            f"{name}-1.0.dist-info/RECORD": "",
        }
    )


def offer_to_go(mirror, name="answer"):
    module = f"lib.example/{name}"
    source = {f"{module}@v1.0.0/a.go": f"package {name}\nconst Answer = 42\n"}
    parts = {"list": "v1.0.0", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": f"module {module}\n"}
    mirror.files |= {f"/{module}/@v/{part}": text for part, text in (parts | {"v1.0.0.zip": zipped(source)}).items()}


def offer_to_cargo(mirror, name="answer"):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
    crate = tarred({f"{name}-1.0.0/Cargo.toml": manifest, f"{name}-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;"})
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    mirror.files["/index/config.json"] = json.dumps({"dl": f"{mirror.url}/crates", "auth-required": True})
    mirror.files[f"/index/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry)
    mirror.files[f"/crates/{name}/1.0.0/download"] = crate


def offer_to_maven(mirror):
    names = "<groupId>example</groupId><artifactId>answer</artifactId><version>1.0</version>"
    mirror.files["/example/answer/1.0/answer-1.0.pom"] = f"<project><modelVersion>4.0.0</modelVersion>{names}</project>"
    mirror.files["/example/answer/1.0/answer-1.0.jar"] = zipped({"answer.txt": "42"})
