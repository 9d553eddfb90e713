import subprocess

from lcn_sen_experiments import provenance


def test_a_result_names_the_checkout_s_commit_and_an_installed_package_its_version(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    git("init")
    git("commit", "--allow-empty", "--message=first")
    assert provenance.commit_of(tmp_path) == provenance.version("lcn-sen")
    (tmp_path / "agent" / "lcn_sen").mkdir(parents=True)
    (tmp_path / "results.json").touch()
    assert provenance.commit_of(tmp_path) == git("rev-parse", "--short", "HEAD")
    (tmp_path / "new.py").touch()
    assert provenance.commit_of(tmp_path) == git("rev-parse", "--short", "HEAD") + "-dirty"
