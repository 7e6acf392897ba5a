"""The README's first command, in a Debian that has only Python and git."""

from tests.installed.root import Root
from tests.installed.steps import run, step
from tests.installed.uses import use_the_demo, use_the_viewer
from tests.support.hermes import REPO


def try_out(options):
    root = Root(options.work, "checkout")
    root.install("python3", "git", "sudo")
    (root.path / "etc/sudoers.d/ada").write_text("ada ALL=(ALL) NOPASSWD: ALL\n")
    run("git", "clone", "--no-hardlinks", REPO, root.home / "clew")
    root.hand_over()
    step("packaging/start installs what is missing")
    assert root.as_user(*root.trust_for_pip(), "clew/packaging/start", "--version").startswith("Clew ")
    use_the_demo(root, "clew/packaging/start")
    use_the_viewer(root, "clew/packaging/start")
