"""Fetch a task's files, once, from the address or the Kaggle page that its task file names."""

import zipfile
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlsplit

from gnban_rdl.data import cache
from gnban_rdl.data.sources.files import COMPRESSED, SUFFIXES, locate
from gnban_rdl.data.spec import Download, TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime.atomic import replacing

LOGIN = "Kaggle needs a login, and a competition's rules must be accepted"
KAGGLE_ANSWERS = {
    HTTPStatus.UNAUTHORIZED: LOGIN,
    HTTPStatus.FORBIDDEN: LOGIN,
    HTTPStatus.NOT_FOUND: "Kaggle has no such page",
    HTTPStatus.TOO_MANY_REQUESTS: "Kaggle has had too many requests, so try again later",
}


def holds(folder: Path, spec: TaskSpec, given: Collection[str] = ()) -> bool:
    """Whether the folder has the task's files, other than those of the tables that are `given` as frames."""
    entries = spec.sources | spec.tables
    replaced = {entry.file for name, entry in entries.items() if name in given}
    replaced -= {entry.file for name, entry in entries.items() if name not in given}
    return all(name in replaced or locate(folder, name) for name in spec.files())


def fetch(spec: TaskSpec, download: Download) -> Path:
    """The folder that holds the task's files."""
    kaggle = f"competitions/{download.competition}" if download.competition else f"datasets/{download.dataset}"
    try:
        if download.url:
            return _inside(_from_address(spec, download.url, str(download.sha256)), spec)
        return _from_kaggle(spec, download, cache.root() / "downloads" / quote(kaggle, safe=""))
    except Exception as error:  # the network and kagglehub fail in many ways, and the remedy is the same for all
        page = download.url or f"https://www.kaggle.com/{kaggle}"
        raise GnbanError(
            f"Cannot download {spec.name} ({_reason(error)}). Get {', '.join(spec.files())} from {page}, "
            "put them in one folder, and pass it as --data DIR (DATA=DIR with make)."
        ) from error


def _inside(root: Path, spec: TaskSpec) -> Path:
    for folder in (root, *sorted(path for path in root.rglob("*") if path.is_dir())):
        if holds(folder, spec):
            return folder
    raise FileNotFoundError("the download lacks some of the files")


def _from_address(spec: TaskSpec, url: str, sha256: str) -> Path:
    """A zip archive is unpacked. Anything else is the task's one file."""
    # Named by content, so that another version of the data can never pass for this one.
    folder = cache.root() / "downloads" / sha256.lower()
    if folder.is_dir():
        return folder
    import pooch

    with replacing(folder, durable=False) as draft:
        fetched = Path(pooch.retrieve(url, f"sha256:{sha256}", "fetched", draft.parent, progressbar=True))
        name, suffix = Path(spec.files()[0]).name, Path(urlsplit(url).path).suffix
        draft.mkdir()
        if zipfile.is_zipfile(fetched) and (suffix == ".zip" or not name.endswith(SUFFIXES["workbook"])):
            with zipfile.ZipFile(fetched) as archive:
                archive.extractall(draft)
        else:
            fetched.rename(draft / (name.removesuffix(suffix) + suffix if suffix in COMPRESSED else name))
    return folder


def _from_kaggle(spec: TaskSpec, download: Download, note: Path) -> Path:
    """kagglehub asks the server even for what it has, so the `note` remembers where that is."""
    with suppress(OSError):
        return _inside(Path(note.read_text(encoding="utf-8")), spec)
    import kagglehub

    get = kagglehub.competition_download if download.competition else kagglehub.dataset_download
    folder = _inside(Path(get(str(download.competition or download.dataset))).absolute(), spec)
    with suppress(OSError), replacing(note) as draft:
        draft.write_text(str(folder), encoding="utf-8")
    return folder


def _reason(error: Exception) -> str:
    name, status = type(error).__name__, getattr(getattr(error, "response", None), "status_code", None)
    if name == "UnauthenticatedError":
        return LOGIN
    if name == "KaggleApiHTTPError" and status in KAGGLE_ANSWERS:
        return KAGGLE_ANSWERS[status]
    if str(error).startswith("SHA256"):
        return "its checksum is wrong"
    return name if name == "ConnectionError" else f"{name}: {' '.join(str(error).split())[:120]}"
