"""The half of the tasks that is reported. Nothing is tuned on it."""

from tests.bench.tasks.task import Task, answers, holds, prints, renamed

TASKS = [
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
]
