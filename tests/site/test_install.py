"""The package, installed as its users install it and run far from the checkout."""

import re
import shutil
import subprocess
import sys

import pytest
import requests

from tests.support.services import program
from tests.support.site import REPOSITORY, Approver, Site


def copy_of_the_repository(folder):
    git = program("git")
    listing = [git, "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=REPOSITORY, text=True).splitlines():
        if (REPOSITORY / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
        subprocess.run([git, *command], cwd=folder, check=True)
    return folder


def install(tmp_path, source, name, subdirectory=""):
    copy, environment = copy_of_the_repository(tmp_path / "copy"), tmp_path / "environment"
    requirement = f"{name} @ git+file://localhost{copy}#subdirectory={subdirectory}"
    if source == "wheel":
        build = [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, copy / subdirectory]
        subprocess.run(build, check=True)
        [requirement] = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    pip = [sys.executable, "-m", "pip", "--python", environment, "install", "-q", "--no-compile"]
    subprocess.run([*pip, "-c", REPOSITORY / "constraints.txt", requirement], check=True)
    shutil.rmtree(copy)
    return environment


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_client_needs_only_requests(tmp_path, source):
    environment = install(tmp_path, source, "runhold-client", "client")
    [packages] = environment.glob("lib/*/site-packages")
    assert (packages / "runhold_client" / "py.typed").exists()
    assert not (packages / "django").exists()
    subprocess.run([environment / "bin" / "runhold-client", "init"], cwd=tmp_path, check=True)
    assert list(tmp_path.glob(".claude/skills/*/SKILL.md"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_serves(tmp_path, source):
    environment = install(tmp_path, source, "runhold[postgres]")
    site = Site(tmp_path / "site", runhold=[environment / "bin" / "runhold"])
    try:
        site.add_user("dana")
        site.add_agent("disputes", "--owner", "dana")
        site.serve()
        review_url = site.stopped_run(key="k")["review_url"]
        page = Approver(site.url, "dana").decide(review_url)
        assert site.find("k")["status"] == "approved"
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert "/static/runhold/desk.css" in assets
        assert all(requests.get(site.url + asset).ok for asset in assets)
    finally:
        site.close()
    assert "Traceback" not in site.log
