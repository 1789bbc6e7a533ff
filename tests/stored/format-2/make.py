"""Made the model beside this file, when format 2 was new. Do not run it again: the test is that the model stays."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import gnban_rdl as gnban

HERE = Path(__file__).parent
EARLIER = HERE.parent / "format-1" / "day"

if __name__ == "__main__":
    sales = pd.read_parquet(EARLIER / "sales.parquet")
    spec = gnban.Model.load(EARLIER / "paper-gnban").spec.model_copy(update={"country": "DE", "as_is": []})
    with TemporaryDirectory() as out:
        gnban.fit(spec, sales, settings={"steps": 30}, device="cpu", out=out)
        shutil.copytree(Path(out, "model"), HERE / "model")
    forecast = gnban.predict(HERE / "model", sales, device="cpu")
    forecast.drop(columns=forecast.filter(regex=r"^q0").columns).to_csv(
        HERE / "expected.csv", index=False, float_format="%.6g"
    )
