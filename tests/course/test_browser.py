"""Sliders in JupyterLab, in a real browser: after a reload, after reopening, and on an error."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

pytestmark = pytest.mark.browser

HANDOUT = Path(__file__).parents[2] / "tutorials" / "student"
CELL = """
import matplotlib.pyplot as plt
from coursekit import Slider, explore

def draw(width):
    plt.figure(figsize=(width, 1), dpi=100)
    if width == 4:
        raise ValueError("<b>too wide</b>")

explore(draw, width=Slider("width", [1, 2, 3, 4, 5], start=1))
"""
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def address(tmp_path):
    """Of a notebook with one slider, in a JupyterLab of its own that goes nowhere else."""
    folder, token = shutil.copytree(HANDOUT, tmp_path / "handout"), secrets.token_hex()
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = v4.new_notebook(cells=[v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, folder / "slider.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--ip=127.0.0.1 --port={port} --IdentityProvider.token={token} --no-browser --allow-root "
        "--expose-app-in-browser --LabApp.extension_manager=readonly --LabApp.news_url=None "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    environment = os.environ | {"HOME": str(tmp_path)}
    del environment["MPLBACKEND"]
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        assert any("is running at" in line for line in server.stderr)
        yield f"http://127.0.0.1:{port}/lab/tree/slider.ipynb?token={token}"
        server.terminate()
        server.communicate()


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")  # if there is none, Playwright takes its own
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER).new_page()


def test_the_figure_follows_the_slider(address, page):
    from playwright.sync_api import expect

    figure, output = page.locator(".jp-OutputArea img"), page.locator(".jp-Cell-outputArea")

    def command(name, **arguments):
        page.evaluate("async c => { await jupyterapp.commands.execute(...c) }", [name, arguments])

    def move_slider():
        page.locator(".noUi-handle").press("ArrowRight")

    page.goto(address)
    expect(page.get_by_text("| Idle")).to_be_visible()
    command("notebook:run-all-cells")
    expect(figure).to_have_js_property("naturalWidth", 100)
    expect(page.locator(".noUi-handle")).to_be_visible()  # or the widgets' extension is missing

    command("docmanager:save")
    page.reload()
    move_slider()
    expect(figure).to_have_js_property("naturalWidth", 200)

    command("docmanager:save")
    command("application:close-all")
    expect(figure).to_have_count(0)
    command("docmanager:open", path="slider.ipynb")
    move_slider()
    expect(figure).to_have_js_property("naturalWidth", 300)

    move_slider()
    expect(output).to_contain_text("ValueError: <b>too wide</b>")
    expect(figure).to_have_count(0)

    move_slider()
    expect(figure).to_have_js_property("naturalWidth", 500)
    expect(output).not_to_contain_text("ValueError")
