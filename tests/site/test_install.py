"""The packages, each installed alone as its users install it, and run far from the checkout."""

import fcntl
import re
import shutil
import subprocess
import sys
from email import message_from_bytes
from zipfile import ZipFile

import pytest
import requests

from tests.support.main_job import do_the_main_job, empty_site, serve
from tests.support.services import program
from tests.support.site import REPOSITORY, clean_environment

pytestmark = pytest.mark.xdist_group("install")

CONSTRAINTS = REPOSITORY / "constraints.txt"
IMPORT_EVERYTHING = """
import importlib, pkgutil, runhold.urls
for package in map(importlib.import_module, ["checkpoints", "notifications", "runhold"]):
    assert "site-packages" in package.__file__, package
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)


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


def recipe_of(wheel, extras):
    """All that decides which other packages an install brings."""
    with ZipFile(wheel) as archive:
        [name] = [name for name in archive.namelist() if name.endswith(".dist-info/METADATA")]
        needs = message_from_bytes(archive.read(name)).get_all("Requires-Dist")
    return "\n".join([sys.executable, sys.version, extras, *needs, CONSTRAINTS.read_text()])


def install_alone(wheel, extras, environment):
    """Dependencies are kept from the last run if their recipe is the same. The wheel never is."""
    recipe, receipt = recipe_of(wheel, extras), environment / "recipe.txt"
    install = ["--python", environment, "install", "--no-compile"]
    if receipt.exists() and receipt.read_text() == recipe:
        pip(*install, "--force-reinstall", "--no-deps", wheel)
    else:
        venv = [sys.executable, "-m", "venv", "--clear", "--without-pip", environment]
        subprocess.run(venv, check=True)
        pip(*install, "--constraint", CONSTRAINTS, f"{wheel}{extras}")
        receipt.write_text(recipe)


@pytest.fixture(scope="module")
def environments(request, tmp_path_factory):
    """A folder with the environments `server` and `client`. The wheels come from a git URL."""
    wheels = tmp_path_factory.mktemp("wheels")
    copy = copy_of_the_repository(wheels / "copy")
    url = f"git+file://localhost{copy}"
    sources = [f"runhold @ {url}", f"runhold-client @ {url}#subdirectory=client"]
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", wheels, *sources)
    shutil.rmtree(copy)
    folder = request.config.cache.mkdir("clean-install")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        install_alone(next(wheels.glob("runhold-*.whl")), "[postgres]", folder / "server")
        install_alone(next(wheels.glob("runhold_client-*.whl")), "", folder / "client")
        yield folder


@pytest.mark.one_pass
def test_the_installed_client_needs_only_requests(environments, tmp_path):
    [packages] = environments.glob("client/lib/*/site-packages")
    assert (packages / "runhold_client" / "py.typed").exists()
    assert not (packages / "django").exists()
    command = [environments / "client" / "bin" / "runhold-client", "init"]
    subprocess.run(command, cwd=tmp_path, env=clean_environment(), check=True)
    assert list(tmp_path.glob(".claude/skills/*/SKILL.md"))


def test_a_clean_install_does_the_main_job(environments, tmp_path, request):
    bare_machine = {"PYTHONPATH": "", "PYTHONTZPATH": "", "PYTHONDONTWRITEBYTECODE": ""}
    # What another project leaves in a shell. Obeying any of these stops the job.
    strays = {
        "CELERY_BROKER_URL": "memory://",
        "CELERY_BROKER_WRITE_URL": "memory://",
        "CELERY_LOADER": "shop.loader:Loader",
        "CELERY_RESULT_BACKEND": "django-db",
        "DJANGO_SETTINGS_MODULE": "shop.settings",
        "GUNICORN_PID": "none",
        "WEB_CONCURRENCY": "auto",
    }
    options = {"runhold": [environments / "server" / "bin" / "runhold"], **bare_machine, **strays}
    [client] = environments.glob("client/lib/*/site-packages")
    with empty_site(tmp_path, request, **options) as (site, smtp):
        site.add_user("dana")
        site.add_agent("disputes", "--owner", "dana")
        site.run("shell", "--no-imports", "-c", IMPORT_EVERYTHING)
        serve(site)
        page = do_the_main_job(site, smtp, environments / "client" / "bin" / "python", client)
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert "/static/runhold/desk.css" in assets
        assert all(requests.get(site.url + asset).ok for asset in assets)
    assert "Traceback" not in site.log
