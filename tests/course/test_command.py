"""The `dataflow` command."""

import nbformat
import pytest

import dataflow as flow
from dataflow.command import course, main
from tests.tools.lab import write_notebook

START = "--LabApp.default_url=/lab/tree/contents.ipynb"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_lab_copies_the_course_and_keeps_a_learners_edits(tmp_path, monkeypatch, capsys):
    opened = []
    monkeypatch.setattr("jupyterlab.labapp.main", opened.append)
    main(["lab"])
    folder = tmp_path / "dataflow-course"
    assert len(list(folder.glob("*.ipynb"))) == len(course.notebooks_in([course.LESSONS])) >= 20
    assert (folder / "data/digits.csv").is_file()

    (folder / "01-tour.ipynb").write_text("my work")
    (folder / "05-cond.ipynb").unlink()
    main(["lab", "dataflow-course", "--no-browser"])
    assert (folder / "01-tour.ipynb").read_text() == "my work"
    assert (folder / "05-cond.ipynb").read_bytes() == (
        course.LESSONS / "05-cond.ipynb"
    ).read_bytes()
    assert (
        "Copied 1 file to dataflow-course. Kept your version of 1 file" in capsys.readouterr().out
    )
    assert opened == [["dataflow-course", START], ["dataflow-course", START, "--no-browser"]]


def test_lab_passes_options_on_and_finds_the_course_from_inside(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr("jupyterlab.labapp.main", opened.append)
    main(["lab", "--port", "18733"])
    (tmp_path / "dataflow-course").rename(tmp_path / "renamed")
    monkeypatch.chdir(tmp_path / "renamed/data")
    main(["lab"])
    assert opened == [
        ["dataflow-course", START, "--port", "18733"],
        [str(tmp_path / "renamed"), START],
    ]
    assert [path.parent.name for path in tmp_path.rglob("01-tour.ipynb")] == ["renamed"]


def test_show_writes_a_page_for_a_graph(tmp_path):
    main(["show", str(course.LESSONS / "data/mystery.pb")])
    assert "while/LoopCond" in (tmp_path / "mystery.pb.html").read_text()


def test_show_tells_an_event_file_from_other_records(tmp_path):
    flow.constant(1, name="lonely")
    flow.summary.FileWriter("log", flow.get_default_graph()).close()
    main(["show", str(next((tmp_path / "log").iterdir())), "-o", "events.html"])
    assert 'data-dataflow-view="model"' in (tmp_path / "events.html").read_text()

    with flow.python_io.TFRecordWriter("rows", "GZIP") as writer:
        writer.write(b"row")
    main(["show", "rows"])
    assert 'data-dataflow-view="records"' in (tmp_path / "rows.html").read_text()


@pytest.mark.parametrize(
    "arguments", [["missing.pb"], ["notes.txt"], ["notes.txt", "-o", "notes.txt"]]
)
def test_show_refuses_a_bad_file_in_a_sentence_and_writes_nothing(tmp_path, arguments):
    (tmp_path / "notes.txt").write_text("Remember the milk.")
    with pytest.raises(SystemExit, match=f"dataflow: .*{arguments[0]}"):
        main(["show", *arguments])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Remember the milk."]


def test_refresh_stores_pictures_and_text_but_no_live_widget(tmp_path):
    write_notebook(tmp_path / "a.ipynb", ["import dataflow as flow; flow.step(flow.add(1, 2))"])
    main(["refresh", "."])
    (output,) = nbformat.read("a.ipynb", as_version=4).cells[0].outputs
    assert output.data.keys() == {"text/plain", "text/html"}
    assert output.data["text/html"].startswith("<img ")


def test_refresh_leaves_a_failing_notebook_as_it_was(tmp_path):
    write_notebook(path := tmp_path / "a.ipynb", ["print(1)", "1 / 0"])
    before = path.read_bytes()
    with pytest.raises(SystemExit, match=r"(?s)is unchanged.*ZeroDivisionError"):
        main(["refresh", "a.ipynb"])
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", [TypeError, ValueError])
def test_a_bug_in_the_kit_keeps_its_traceback(kind, monkeypatch):
    def broken(paths):
        raise kind("a bug")

    monkeypatch.setattr("dataflow.command.refresh.notebooks_in", broken)
    with pytest.raises(kind, match="a bug"):
        main(["refresh", "."])
