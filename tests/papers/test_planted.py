import runpy

from tests.support.commands import ROOT, spkv


def test_planted_subspaces_are_recovered_and_eigenvoices_help(tmp_path):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/planted_jfa.py"))
    size = benchmark["Size"](
        32, 13, 12, 8, speakers=120, sessions=1200, test_speakers=100, test_frames=(100,)
    )
    result = benchmark["experiment"](tmp_path, size, spkv)
    assert min(result["overlaps"].values()) > 0.9
    eer = {system: value for (_, system), value in result["eers"].items()}
    assert eer["full_ss"] < 0.8 * eer["without_v_ss"]
    assert eer["full_ls"] < 0.8 * eer["without_v_ls"]
    assert eer["full_ss"] < 1.2 * eer["planted_ss"]
