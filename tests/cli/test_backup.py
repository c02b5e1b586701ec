import stat
import threading

from rolltop.core.entries import User
from rolltop.core.home import Home
from rolltop.store.sessions import new_record
from rolltop.store.store import Store


def test_a_backup_taken_during_writes_is_a_whole_store(rolltop, home, tmp_path):
    store, record, done = Store(home), new_record(""), threading.Event()
    store.sessions.add(record)
    store.log(record.id).append(User(text="the first wombat"))

    def keep_writing():
        while not done.wait(0.002):
            store.log(record.id).append(User(text="more"))

    writer = threading.Thread(target=keep_writing)
    writer.start()
    folder = tmp_path / "copy"
    folder.mkdir()
    code = rolltop("backup", folder / "rolltop.db").returncode
    done.set()
    writer.join()
    assert code == 0
    assert [(path.name, stat.S_IMODE(path.stat().st_mode)) for path in folder.iterdir()] == [("rolltop.db", 0o600)]
    copy = Store(Home(folder, folder))
    assert len(list(copy.log(record.id).branch())) == copy.log(record.id).next_id() - 1 > 1
    assert copy.search.find("wombat")


def test_a_backup_overwrites_nothing(rolltop, home, tmp_path):
    made = rolltop("backup").stdout.strip()
    assert made.startswith(str(home.data / "backups"))
    assert "exists" in rolltop("backup", made).stderr
    assert "No such file" in rolltop("backup", tmp_path / "missing" / "copy.db").stderr
