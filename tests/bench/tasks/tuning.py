"""The tasks that prompts may be tuned on."""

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
    Task(
        "create-module-fr",
        "Crée un fichier parity.py avec une fonction is_even(n) qui dit si n est pair",
        holds("from parity import is_even; assert is_even(4) and not is_even(7)"),
    ),
    Task(
        "edit-json",
        "bump the version to 1.5.0",
        holds("import json; assert json.load(open('package.json')) == {'name': 'shop', 'version': '1.5.0'}"),
        {"package.json": '{\n  "name": "shop",\n  "version": "1.4.2"\n}\n', "index.js": "console.log('shop');\n"},
    ),
    Task(
        "find-database-pt",
        "Qual é o nome do banco de dados?",
        answers("orders_prod"),
        {"app.ini": "[server]\nhost = web1\n\n[database]\nname = orders_prod\n", "run.sh": "exec ./serve\n"},
    ),
    Task(
        "fix-off-by-one",
        "test_total is red, make it pass",
        holds("from cart import total; assert (total([1, 2, 3]), total([5]), total([])) == (6, 5, 0)"),
        {
            "cart.py": "def total(prices):\n    result = 0\n    for price in prices[1:]:\n"
            "        result += price\n    return result\n",
            "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n",
        },
    ),
    Task(
        "rename-class",
        "The class Acct should be called Account. Update all uses.",
        renamed("Acct", "import bank, models, report; assert type(bank.open_one()) is models.Account is report.KIND"),
        {
            "models.py": "class Acct:\n    balance = 0\n",
            "bank.py": "from models import Acct\n\n\ndef open_one():\n    return Acct()\n",
            "report.py": "import models\n\nKIND = models.Acct\n",
        },
    ),
    Task(
        "fix-typo",
        "there's a typo in the greeting",
        prints("greet.py", "Welcome to the shop"),
        {"greet.py": 'print("Welcmoe to the shop")\n', "prices.py": "APPLE = 3\n"},
    ),
    Task(
        "real-create-notes",
        "Write a CONTRIBUTING.md that says to run pytest before sending a patch",
        holds("assert 'pytest' in open('CONTRIBUTING.md').read()"),
        package="markdown_it",
    ),
    Task(
        "real-edit-preset",
        "In presets/default.py, lower maxNesting to 50",
        holds("from markdown_it.presets import default as d; o = d.make()['options']; assert o['maxNesting'] == 50"),
        package="markdown_it",
    ),
    Task(
        "real-find-prefix-it",
        "Qual è il valore di langPrefix nel preset commonmark?",
        answers("language-"),
        package="markdown_it",
    ),
    Task(
        "real-fix-escape",
        "Why does test_escape.py fail? Please fix the code.",
        holds("from markdown_it.common.utils import escapeHtml as e; assert e('<a>&') == '&lt;a&gt;&amp;'"),
        {
            "test_escape.py": "from markdown_it.common.utils import escapeHtml\n\n\n"
            "def test_greater_than():\n    assert escapeHtml('>') == '&gt;'\n"
        },
        package="markdown_it",
        bug=("markdown_it/common/utils.py", '">", "&gt;"', '">", "&lt;"'),
    ),
    Task(
        "real-rename-helper",
        "isLinkClose should be named is_link_close, in every file",
        renamed("isLinkClose", "import markdown_it; markdown_it.common.utils.is_link_close"),
        package="markdown_it",
    ),
    Task(
        "real-edit-vague",
        "tables may autocomplete too many cells, make the max 1000",
        holds("from markdown_it.rules_block.table import MAX_AUTOCOMPLETED_CELLS as n; assert n == 1000"),
        package="markdown_it",
    ),
    Task(
        "real-create-version",
        "Create version.py that imports h11 and prints its __version__",
        holds("import h11, os, sys; assert h11.__version__ in os.popen(f'{sys.executable} -B version.py').read()"),
        package="h11",
    ),
]
