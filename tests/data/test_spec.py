from importlib.resources import files

import pytest

from gnban_rdl.data.spec import TaskSpec, read_spec
from gnban_rdl.errors import GnbanError

TASK = "id: item\ntime: date\ntarget: units\nhorizon: 7\ntables: {sales: sales.csv}\n"


@pytest.mark.parametrize("path", sorted(map(str, (files("gnban_rdl") / "tasks").iterdir())))
def test_a_shipped_task_survives_json(path):
    spec = read_spec(path)
    assert TaskSpec.model_validate(spec.model_dump(mode="json")) == spec


def test_a_task_takes_its_name_folder_and_sql_from_where_it_lies(tmp_path):
    (tmp_path / "shop.yaml").write_text(TASK + "sql: views.sql\nsources: {raw: raw.csv}\n")
    (tmp_path / "views.sql").write_text("select 1")
    spec = read_spec(tmp_path / "shop.yaml")
    assert (spec.name, spec.folder, spec.sql, spec.files()) == ("shop", tmp_path, "select 1", ["raw.csv", "sales.csv"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK.replace("horizon", "horizn"), "horizn: unknown key, perhaps meant as horizon"),
        (TASK.replace("7", "1000000000"), "horizon: .* 730"),
        (TASK + "known: [units]", "'units' is given more than one role"),
        (TASK + "timezone: Mars", "not a time zone"),
        (TASK + "sql: absent.sql", "absent.sql: No such file"),
        (TASK + "known: [", "Cannot read"),
        ("item,date,units", "not a task file"),
    ],
)
def test_a_faulty_task_file_gets_one_line(tmp_path, text, message):
    (tmp_path / "task.yaml").write_text(text)
    with pytest.raises(GnbanError, match=message) as refusal:
        read_spec(tmp_path / "task.yaml")
    assert "\n" not in str(refusal.value)
