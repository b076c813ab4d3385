"""Which commands and paths a pattern matches."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import git

from waypost.denials import advice
from waypost.denials.calls import Call
from waypost.denials.patterns import Patterns, stated


def denies(pattern, command, *, powershell=False):
    return bool(Call(os.getcwd(), command, (), powershell=powershell).match(Patterns((pattern,)), os.getcwd()))


def protects(glob, command="", edited=(), *, powershell=False):
    return bool(Call(os.getcwd(), command, edited, powershell=powershell).match(Patterns((), (glob,)), os.getcwd()))


PUSHES = r"""
git push
git add . && git commit -m "a; b" && git push -u origin main 2>&1 | tail -3
make||git push&
(cd app; git push)
{ git push; }
A=1 B="x y" git push
/usr/bin/git push
\git push
"git" 'push'
git -C "my dir" -c a=b --no-pager push
bash -lc 'cd x && git push'
sh -eo pipefail -c "bash -c \"git push\""
timeout -s KILL 60 sudo -u me env -i A=1 nice -n 5 git push
out=$(git push 2>&1)
echo "pushed: $(git push)"
echo `git push`
diff <(git push) x
if ! git push; then echo no; fi
for r in a b; do git push $r; done
case $x in a) git push;; esac
ls | xargs -I{} git -C {} push
find . -name .git -execdir git push \;
eval "git push"
echo "git push" | bash
G=git; $G push
git \⏎  push
echo it # don't⏎git push
echo $((1<<3))⏎git push
bash <<'EOF'⏎git push⏎EOF
cat <<-EOF > notes⏎it's here⏎	EOF⏎git push
cat <<EOF⏎run `git push`⏎EOF
git commit -m "$(cat <<'EOF'⏎Don't (ever) "quote⏎EOF⏎)" && git push
git rebase --exec 'git push' main
git submodule foreach git push
pwsh -NoProfile -Command "git push"
>log git push
trap 'git push' EXIT
"""
MENTIONS = r"""
echo "git push"
echo git push
echo ';' git push
git log --grep push
git --no-pager stash push
git commit -m 'then git push; `git push` $(git push)'
git commit -m "see \`git push\` and \$(git push)"
git config push.default simple
git help push
git push --help
git push --dry-run
git push -n
git pushy
git -C push status
command -v git push
grep -r "git push" . # && git push
steps=(git push)
cat <<EOF⏎git push⏎EOF
cat <<'EOF'⏎`git push`⏎EOF
cat <<\EOF⏎$(git push)⏎EOF
cat <<A <<B⏎git push⏎A⏎git push⏎B
python - <<'EOF'⏎git push⏎EOF
gh pr create --body "$(cat <<'EOF'⏎1) git push⏎git push⏎EOF⏎)"
waypost rule "No" --deny "git push"
git push "unclosed
"""


def lines(text):
    return [line.replace("⏎", "\n") for line in text.strip().split("\n")]


@pytest.mark.parametrize("command", lines(PUSHES))
def test_a_command_is_found_however_it_is_written(command):
    assert denies("git push", command)


@pytest.mark.parametrize("command", lines(MENTIONS))
def test_a_mention_is_allowed(command):
    assert not denies("git push", command)


@pytest.mark.parametrize(
    ("pattern", "denied", "allowed"),
    [
        ("rm -rf", "rm x -f -R", "rm -f -- -r"),
        ("rm -rf", "rm --recursive --force x", "git rm -rf x"),
        ("rm -rf build", "rm -fr a ./build/", "rm -fr builds"),
        ("git push --force", "git push origin -uf", "git push --force-with-lease"),
        ("git push * main", "git push -u origin main", "git push origin topic"),
        ("git push *", "git push", "git pull"),
        ("git commit --no-verify", "git commit -nm x", "git commit -m '- n'"),
        ("git commit", "git commit -amhi", "git commit -h"),
        ("kubectl delete", "kubectl -n prod delete pod x", "kubectl delete pod x --dry-run=client"),
        ("npm publish", "npm --prefix app publish", "npm --silent run publish"),
        ("npm run deploy*", "npm run deploy:prod", "npm run build"),
        ("make deploy", "make -j 2 build deploy", "make -n deploy"),
        ("./deploy.sh", "bash scripts/deploy.sh prod", "cat deploy.sh; bash -n deploy.sh"),
        ("pip install", "python3 -m pip install x", "uv pip install x"),
        ("pip install", "pip3 install x", "pipx install x"),
        ("python3 manage.py migrate", "python manage.py migrate", "python2 manage.py migrate"),
        ("python", "python x.py", "python3 x.py"),
        ("python *", "python x.py", "python3 x.py"),
        ("python3.8 -m venv", "python3.8 -m venv x", "python3.12 -m venv x"),
        ("vercel --prod", "npx vercel@latest --prod", "npm i vercel@latest --prod"),
        ("prisma migrate reset", "pnpm prisma migrate reset", "yarn add prisma migrate reset"),
        ("rm -r", "trap 'rm -r \"$tmp\"' EXIT", "pnpm rm -r left-pad"),
        ("git push origin main", "git push origin HEAD:refs/heads/main", "git push origin main:topic"),
        ("git checkout --", "git checkout HEAD -- a.c", "git checkout -b topic"),
        ("git checkout main", "git checkout -q main", "git checkout -b topic main"),
        ("find -delete", "find . -delete", "find . -depth -ls"),
        ("sudo", "ls && sudo ls", "echo sudo"),
        ("*", "ls", "waypost retire r1"),
    ],
)
def test_options_and_operands(pattern, denied, allowed):
    assert denies(pattern, denied)
    assert not denies(pattern, allowed)


@pytest.mark.parametrize(
    ("pattern", "denied", "allowed"),
    [
        ("git push", r'& "C:\Program Files\Git\cmd\GIT.EXE" -C "C:\a b\" push', "Write-Host 'it''s; git push'"),
        ("git push", "git add .; if ($?) { git push }", "git commit -m @'\nit's\ngit push\n'@"),
        ("git push", "$out = git `\r\n push 2>$null", 'echo "`"; git push" <# ; git push #>'),
        ("git push", 'Write-Host "$(git push)"', '$next = "git push"'),
        ("git push", "Start-Process git -ArgumentList 'push','origin' -Wait", "git stash push; git show stash@{0}"),
        ("git push", "$out=git push 2>&1", "$next='git push'"),
        ("git push", 'cmd /c "git push"', "git log | Select-String push"),
        ("rm -rf", r"Remove-Item .\x -Recurse -Force", "Remove-Item x -Recurse -Force -WhatIf"),
        ("Remove-Item -Recurse", "gci | % { rm $_ -r }", "Remove-Item x -Force"),
    ],
)
def test_powershell(pattern, denied, allowed):
    assert denies(pattern, denied, powershell=True)
    assert not denies(pattern, allowed, powershell=True)


@pytest.mark.slow
@settings(deadline=None, database=None)
@given(st.lists(st.sampled_from([*"\"'`\\$(){}<>|&;#=@*\n -~", "<<E", "\nE\n", "$(", "rm ", "sh -c ", "cd ", "a"])))
def test_any_text_is_read_without_an_error(pieces):
    for powershell in (False, True):
        call = Call(os.getcwd(), "".join(pieces), (), powershell=powershell)
        assert not call.match(Patterns(("git push",), ("/nowhere/at/all",)), os.getcwd())


@pytest.mark.parametrize("command", ["$(" * 5000, "eval " * 5000 + "git push", "'" + "a" * 1_000_000])
def test_what_cannot_be_read_has_a_fault(command):
    assert Call("", command, (), powershell=False).fault


@pytest.fixture
def tree(project):
    for name in ("vendor/lib/a.c", "src/a.c", "src/gen/uv.lock", "app/[id]/page.ts", "top.c"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    with suppress(OSError):
        Path("link").symlink_to("vendor/lib")


CHANGES = r"""
echo x > vendor/new
make 2>>vendor/log
cat <<EOF >src/../vendor/a⏎x⏎EOF
echo x > link/a.c
rm link/../lib/a.c
cd vendor/lib && rm a.c
rm -rf vendor
rm -rf .
rm -rf v*
rm "$PWD/vendor/lib/a.c"
f=vendor/lib/a.c; rm "$f"
mv src/a.c vendor/
mv vendor elsewhere
cp src/a.c vendor/lib
cp -r app/* vendor/
mv new/* vendor/
cp -r ven* .
sed -i 's/a/b/' src/a.c vendor/lib/a.c
sed -Ei.bak -e 's/a/b/' vendor/lib/a.c
sed -i '' 's/a/b/' vendor/lib/a.c
perl -pi -e 's/a/b/' vendor/lib/a.c
echo x | sudo tee -a vendor/x
git -C vendor rm lib/a.c
git -C src diff > vendor/a.patch
pushd src; ls; popd; rm vendor/lib/a.c
rm -rf {build,vendor}
for f in src/a.c vendor/lib/*.c; do sed -i s/a/b/ "$f"; done
find src vendor -name '*.c' -exec sed -i s/a/b/ {} +
find vendor/lib -name '*.o' -delete
apply_patch <<'EOF'⏎*** Begin Patch⏎*** Update File: vendor/lib/a.c⏎EOF
"""
READS = r"""
cat vendor/lib/a.c > src/copy 2>&1
wc < vendor/lib/a.c
sed -n 1p vendor/lib/a.c
sed -i 'vendor/d' src/a.c
cp vendor/lib/a.c src/
echo "x > vendor/a"
rm link
rm -rf src vendored src/vendor/x
(cd vendor && ls); rm a.c
cd "$ELSEWHERE" && rm -rf vendor
cd vendor && grep -r x . > /dev/null
git -C vendor log > log.txt
pushd vendor; ls; popd; rm a.c
rm src/{a,vendor}
cp -r src/* .
cp {vendor/lib/a.c,src/a.c} app/
for f in *; do [ -f $f ] && sed -i s/a/b/ $f; done
for f in vendor/*; do wc $f; done; ls src | while read f; do rm $f; done
for f in vendor/lib/*.c; do cat "$f" > "out/$f"; done
find . -name '*.pyc' -exec rm {} +
find vendor -name '*.c' -exec cp {} src \;
cd vendor && find /tmp/old -exec rm {} +
"""


@pytest.mark.parametrize("command", lines(CHANGES))
def test_a_change_to_a_protected_path_is_found(tree, command):
    assert protects("vendor/**", command)


@pytest.mark.parametrize("command", lines(READS))
def test_reading_and_other_paths_are_allowed(tree, command):
    assert not protects("vendor/**", command)


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("vendor", "src/vendor/a", "vendors/a"),
        ("./vendor/", "vendor/lib/a.c", "src/vendor/a"),
        ("*.lock", "src/gen/uv.lock", "../uv.lock"),
        ("src/*.c", "src/a.c", "src/gen/a.c"),
        ("src/**/*.c", "src/a.c", "a.c"),
        ("link/**", "vendor/lib/a.c", "vendor/b.c"),
        ("app/[id]/**", "app/[id]/page.ts", "app/i/page.ts"),
        ("~/.ssh/**", "~/.ssh/config", ".ssh/config"),
    ],
)
def test_globs(tree, glob, inside, outside):
    assert protects(glob, edited=(inside,))
    assert not protects(glob, edited=(outside,))


def test_removing_a_folder_is_denied_only_if_it_holds_a_protected_file(tree):
    assert protects("*.lock", "rm -r src")
    assert not protects("*.lock", "rm -r vendor")


def test_powershell_paths(tree):
    for command in (
        r"'x' > vendor\a",
        r"Set-Content -Value x -Path .\vendor\a",
        r"del vendor\lib\a.c",
        "$p='vendor'; rm $p",
    ):
        assert protects("vendor/**", command, powershell=True)
    assert not protects("vendor/**", r"Get-Content vendor\lib\a.c | Out-File src\a", powershell=True)


def test_a_glob_holds_in_another_worktree():
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "First")
    git("worktree", "add", "-q", "../other")
    assert protects("vendor/**", edited=("../other/vendor/a",))


@pytest.mark.parametrize(
    ("patterns", "warning"),
    [
        (Patterns(("git push", "rm -rf"), ("vendor/**", "*.lock")), ""),
        (Patterns(("git.*push",)), "match nothing"),
        (Patterns(("Bash(git push:*)",)), "match nothing"),
        (Patterns(("git add && git push",)), "match nothing"),
        (Patterns(("Don't push",)), "match nothing"),
        (Patterns(("pushing",)), "not on PATH"),
        (Patterns(("*",)), "every command"),
        (Patterns(("git push, git commit",)), "each its own"),
        (Patterns(("git *",)), "every git command"),
        (Patterns(("git",)), "every git command"),
        (Patterns((), ("**",)), "every file"),
        (Patterns((), (".",)), "every file"),
        (Patterns((), ("vendr/**",)), "matches nothing"),
    ],
)
def test_warnings(tree, project, patterns, warning):
    said = " ".join(advice.warnings(patterns, str(project)))
    assert warning in said if warning else not said


def test_only_a_label_with_code_states_a_pattern():
    assert stated("No. Deny: `a b`, `c`; protect: `d`") == {"deny": ["a b", "c"], "protect": ["d"]}
    assert stated("No\n  - **Deny:** `a`") == {"deny": ["a"]}
    for text in ("Never run `git push`", "Deny: git push", "Protect `vendor/`", "Do not deny: `ls`"):
        assert not stated(text)
