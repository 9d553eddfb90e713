import subprocess

from lcn_sen_experiments import provenance


def test_a_result_names_the_checkout_s_commit_and_an_installed_package_its_version(tmp_path, monkeypatch):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    measured = provenance.commit.__wrapped__
    monkeypatch.setattr(provenance, "__file__", str(tmp_path / "experiments" / "package" / "module.py"))
    git("init")
    git("commit", "--allow-empty", "--message=first")
    assert measured() == provenance.version("lcn-sen")
    (tmp_path / "agent" / "lcn_sen").mkdir(parents=True)
    assert measured() == git("rev-parse", "--short", "HEAD")
    (tmp_path / "new").touch()
    git("add", "new")
    assert measured() == git("rev-parse", "--short", "HEAD") + "-dirty"
