"""The tasks that are reported. Nothing is tuned on them: one that has led to a change moves to `tuning`."""

from tests.bench.tasks.task import Task, answers, holds, prints, renamed

TASKS = [
    Task(
        "create-countdown-nl",
        "Maak een bestand countdown.py dat 3, 2 en 1 print, elk op een eigen regel",
        prints("countdown.py", "3\n2\n1"),
    ),
    Task(
        "edit-toml",
        "the log level should be warning",
        holds(
            "import tomllib; assert tomllib.load(open('app.toml', 'rb')) == {'jobs': 4, 'log': {'level': 'warning'}}"
        ),
        {"app.toml": 'jobs = 4\n\n[log]\nlevel = "debug"\n', "start.sh": "exec ./app\n"},
    ),
    Task(
        "find-author-ru",
        "Кто автор этого проекта?",
        answers("Okafor|Окафор"),
        {"setup.cfg": "[metadata]\nname = lantern\nauthor = Ngozi Okafor\n", "lantern.py": "LIT = True\n"},
    ),
    Task(
        "fix-comparison",
        "pytest reports a failure, please sort it out",
        holds("from ages import is_adult; assert [is_adult(age) for age in (17, 18, 40)] == [False, True, True]"),
        {
            "ages.py": "def is_adult(age):\n    return age > 18\n",
            "test_ages.py": "from ages import is_adult\n\n\ndef test_birthday():\n    assert is_adult(18)\n",
        },
    ),
    Task(
        "rename-constant",
        "Call MAX_N by the name MAX_ITEMS throughout",
        renamed("MAX_N", "import basket, limits; assert basket.is_full([0] * limits.MAX_ITEMS)"),
        {
            "limits.py": "MAX_N = 3\n",
            "basket.py": "import limits\n\n\ndef is_full(items):\n    return len(items) >= limits.MAX_N\n",
        },
    ),
    Task(
        "edit-vague-price",
        "coffee went up to 4",
        holds("from menu import PRICES; assert PRICES == {'tea': 2, 'coffee': 4, 'cake': 3}"),
        {"menu.py": 'PRICES = {\n    "tea": 2,\n    "coffee": 3,\n    "cake": 3,\n}\n', "till.py": "import menu\n"},
    ),
    Task(
        "real-create-demo",
        "Write demo.py, which prints the result of idna.decode('xn--caf-dma')",
        prints("demo.py", "café"),
        package="idna",
    ),
    Task(
        "real-edit-record-pl",
        "Zmień TLS_RECORD_SIZE na 8192",
        holds("from httpcore._backends.sync import TLSinTLSStream as s; assert s.TLS_RECORD_SIZE == 8192"),
        package="httpcore",
    ),
    Task("real-find-backoff", "what backoff factor do retries use?", answers(r"0\.5"), package="httpcore"),
    Task(
        "real-fix-label",
        "tests/test_label.py is failing. Fix the library, not the test.",
        holds("from idna.core import valid_label_length as v; assert v('a' * 63) and not v('a' * 64)"),
        {
            "tests/test_label.py": "from idna.core import valid_label_length\n\n\n"
            "def test_longest():\n    assert valid_label_length('a' * 63)\n"
        },
        package="idna",
        bug=("idna/core.py", "len(label) <= 63", "len(label) < 63"),
    ),
    Task(
        "real-rename-expect",
        "Rename has_expect_100_continue to expects_continue across the project",
        renamed("has_expect_100_continue", "import h11; h11._headers.expects_continue"),
        package="h11",
    ),
    Task(
        "real-edit-version",
        "we are releasing 0.17.0, update the version",
        holds("import h11; assert h11.__version__ == '0.17.0'"),
        package="h11",
    ),
]
