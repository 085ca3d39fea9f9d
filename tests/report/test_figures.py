import matplotlib
import numpy as np
import pytest
from PIL import Image

from horsa.errors import HorsaWarning
from horsa.report.figures import write_figures
from tests.report.records import make_record, shaped


def stems(folder):
    pdfs, pngs = ({path.stem for path in folder.glob(f"*.{kind}")} for kind in ("pdf", "png"))
    assert pdfs == pngs
    return pdfs


def assert_nothing_is_cut_off(folder):
    for path in folder.glob("*.png"):
        with Image.open(path) as image:
            pixels = np.asarray(image.convert("L"))
        assert pixels.min() < 50, path.name
        assert (np.r_[pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]] == 255).all(), path.name


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (
            "full",
            "rsm scatter layer-groups-B heatmaps-per-word heatmaps-summed heatmaps-features",
        ),
        ("hostile", "rsm scatter heatmaps-per-sentence heatmaps-features"),
        ("undefined", "rsm scatter heatmaps-per-sentence heatmaps-features"),
        ("three sentences", "rsm scatter heatmaps-per-sentence heatmaps-features"),
        ("no measures", "rsm scatter"),
        ("no pair", ""),
    ],
)
@pytest.mark.slow
def test_a_result_gets_the_figures_it_has_data_for(shape, expected, tmp_path):
    write_figures(shaped(shape), tmp_path)
    assert stems(tmp_path) == set(expected.split())
    assert_nothing_is_cut_off(tmp_path)
    assert not any(b"/Type3" in path.read_bytes() for path in tmp_path.glob("*.pdf"))


def test_the_bytes_depend_on_the_result_alone(tmp_path):
    write_figures(shaped("one pair"), tmp_path / "first")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        write_figures(shaped("one pair"), tmp_path / "second")
        assert matplotlib.rcParams["font.size"] == 30
    for path in (tmp_path / "first").iterdir():
        assert path.read_bytes() == (tmp_path / "second" / path.name).read_bytes()


@pytest.mark.slow
def test_long_labels_fit_and_those_the_font_lacks_get_one_notice(tmp_path):
    record = make_record(models=(("模型", 1), ("paraphrase_multilingual_MiniLM_L12_v2_", 1)))
    with pytest.warns(HorsaWarning, match="lacks some characters") as caught:
        write_figures(record, tmp_path)
    assert len(caught) == 1
    assert_nothing_is_cut_off(tmp_path)
