import pytest

from tests.helpers import ROOT, TOY, has_saved_steps, monitor, wait_until


@pytest.mark.slow
def test_the_notebook_runs_and_an_interrupt_saves(tmp_path, monkeypatch):
    pytest.importorskip(
        "rpds", reason="Jupyter needs rpds, which Wine cannot load", exc_type=ImportError
    )
    import nbformat
    from jupyter_client.manager import KernelManager
    from nbclient import NotebookClient

    monkeypatch.setenv("LAB_SIZE", "0.02")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "examples/lab.ipynb", 4)
    manager = KernelManager()
    runner = NotebookClient(notebook, km=manager, timeout=None, startup_timeout=300)
    try:
        runner.execute(cwd=tmp_path)
        client = runner.kc  # A second client would share its identity, and lose messages.
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        shown = [output.data for output in outputs if "data" in output]
        assert sum("<video" in data.get("text/html", "") for data in shown) == 2
        assert sum("image/png" in data for data in shown) >= 2
        assert any("entropy_weight=0.3" in data.get("text/markdown", "") for data in shown)
        text = "".join(output.get("text", "") for output in outputs)
        assert "mean score" in text
        assert "\x1b[" not in text
        assert not [output for output in outputs if output.get("name") == "stderr"]

        run = tmp_path / "interrupted"
        request = client.execute(f"breakout.train(run_dir='interrupted', **{TOY})")
        wait_until(lambda: (run / "monitor.csv").exists() and monitor(run))
        manager.interrupt_kernel()
        while (reply := client.get_shell_msg())["parent_header"]["msg_id"] != request:
            pass
        assert reply["content"]["ename"] == "Interrupted"
        assert has_saved_steps(run)
    finally:
        runner.kc.stop_channels()
        manager.shutdown_kernel(now=True)
