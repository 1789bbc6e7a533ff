"""Fetch a task's files, once, from the address or the Kaggle page that its task file names."""

import tempfile
import zipfile
from pathlib import Path

from gnban_rdl.data import cache
from gnban_rdl.data.sources.files import locate
from gnban_rdl.data.spec import Download, TaskSpec
from gnban_rdl.errors import GnbanError


def holds(folder: Path, spec: TaskSpec) -> bool:
    return all(locate(folder, name) for name in spec.files())


def fetch(spec: TaskSpec, download: Download) -> Path:
    """The folder that holds the task's files."""
    try:
        root = _archive(download.url, str(download.sha256)) if download.url else _kaggle(download)
        for folder in (root, *sorted(path for path in root.rglob("*") if path.is_dir())):
            if holds(folder, spec):
                return folder
        raise FileNotFoundError("the download lacks some of the files")
    except Exception as error:  # the network and kagglehub fail in many ways, and the remedy is the same for all
        kaggle = f"competitions/{download.competition}" if download.competition else f"datasets/{download.dataset}"
        page = download.url or f"https://www.kaggle.com/{kaggle}"
        raise GnbanError(
            f"Cannot download {spec.name} ({_reason(error)}). Get {', '.join(spec.files())} from {page}, "
            "put them in one folder, and pass it as --data DIR (DATA=DIR with make)."
        ) from error


def _archive(url: str, sha256: str) -> Path:
    import pooch

    # Named by content, so that another version of the data can never pass for this one.
    folder = cache.root() / "downloads" / sha256.lower()
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        with zipfile.ZipFile(pooch.retrieve(url, f"sha256:{sha256}", "data.zip", draft, progressbar=True)) as archive:
            archive.extractall(Path(draft, "files"))
        try:
            Path(draft, "files").rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another run got there first
                raise
    return folder


def _kaggle(download: Download) -> Path:
    import kagglehub

    if download.competition:
        return Path(kagglehub.competition_download(download.competition))
    return Path(kagglehub.dataset_download(str(download.dataset)))


def _reason(error: Exception) -> str:
    name = type(error).__name__
    if name in ("UnauthenticatedError", "KaggleApiHTTPError"):
        return f"{name}: Kaggle needs a login and accepted rules"
    if str(error).startswith("SHA256"):
        return "its checksum is wrong"
    return name if name == "ConnectionError" else f"{name}: {' '.join(str(error).split())[:120]}"
