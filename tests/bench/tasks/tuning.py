"""The half of the tasks that prompts may be tuned on."""

from tests.bench.tasks.task import Task, answers, holds, prints, renamed

TASKS = [
    Task("create-script", "Create hello.py that prints Hello, world", prints("hello.py", "Hello, world")),
    Task(
        "edit-setting",
        "Set the timeout in settings.py to 60",
        holds("import settings as s; assert (s.TIMEOUT, s.RETRIES, s.HOST) == (60, 3, 'localhost')"),
        {"settings.py": 'HOST = "localhost"\nTIMEOUT = 30\nRETRIES = 3\n', "main.py": "import settings\n"},
    ),
    Task(
        "find-port",
        "which port do we listen on?",
        answers(r"\b8421\b"),
        {"config.py": "DEBUG = False\nPORT = 8421\n", "app.py": "from config import PORT\n", "README.md": "# App\n"},
    ),
    Task(
        "fix-test",
        "The test fails. Fix it.",
        holds("from calc import *; assert (add(2, 5), mul(2, 5)) == (7, 10)"),
        {
            "calc.py": "def add(a, b):\n    return a - b\n\n\ndef mul(a, b):\n    return a * b\n",
            "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
        },
    ),
    Task(
        "rename-function",
        "Rename get_user to fetch_user everywhere",
        renamed("get_user", "import db, views; assert views.page(2) == 'user 2' == db.fetch_user(2)"),
        {
            "db.py": "def get_user(id):\n    return f'user {id}'\n",
            "views.py": "from db import get_user\n\n\ndef page(id):\n    return get_user(id)\n",
        },
    ),
    Task(
        "add-function-es",
        "Añade a maths.py una función square(n) que devuelva el cuadrado de n",
        holds("from maths import *; assert (square(7), double(4)) == (49, 8)"),
        {"maths.py": "def double(n):\n    return 2 * n\n"},
    ),
    Task(
        "real-create",
        "Add a script show_version.py at the top level that prints httpx.__title__",
        prints("show_version.py", "httpx"),
        package="httpx",
    ),
    Task(
        "real-edit-constant",
        "Change DEFAULT_MAX_REDIRECTS to 10",
        holds("import httpx; assert httpx.Client().max_redirects == 10"),
        package="httpx",
    ),
    Task("real-find-limit", "What is the maximum URL length?", answers(r"65[,. ]?536"), package="httpx"),
    Task(
        "real-fix-test",
        "test_utils.py fails. Fix the bug in the library.",
        holds("from httpx._utils import primitive_value_to_str as f; assert (f(True), f(False)) == ('true', 'false')"),
        {
            "test_utils.py": "from httpx._utils import primitive_value_to_str\n\n\n"
            "def test_false():\n    assert primitive_value_to_str(False) == 'false'\n"
        },
        package="httpx",
        bug=("httpx/_utils.py", 'return "false"', 'return "no"'),
    ),
    Task(
        "real-rename",
        "Rename peek_filelike_length to peek_length",
        renamed("peek_filelike_length", "import httpx; httpx._utils.peek_length"),
        package="httpx",
    ),
    Task(
        "real-edit-de",
        "Setze in httpx/_config.py max_connections in DEFAULT_LIMITS auf 50",
        holds("from httpx._config import DEFAULT_LIMITS as d; assert list(vars(d).values())[:2] == [50, 20]"),
        package="httpx",
    ),
]
