from pathlib import Path

from rolltop.workspace.sandbox.seatbelt import profile


def test_deeper_paths_come_later_and_names_stay_text():
    root = Path('/Users/a/my "app"')
    text = profile({root / ".git": "read", root: "write", Path("/Users"): "hidden"}, [5432])
    rules = [
        "(deny default)",
        '(deny file-read-data file-write* (subpath "/Users"))',
        r'(allow file-read* file-write* (subpath "/Users/a/my \"app\""))',
        r'(deny file-write* (subpath "/Users/a/my \"app\"/.git"))',
        '(deny network-outbound (remote ip "localhost:5432"))',
    ]
    assert sorted(rules, key=text.index) == rules
