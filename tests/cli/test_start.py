import subprocess
import sys


def test_what_only_a_tool_call_needs_is_not_loaded_with_run():
    code = "import sys, rolltop.app, rolltop.cli.run; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    own = "context.shaping context.folding.planner workspace.checkpoints workspace.write_log agent.gate.commands"
    late = ["tree_sitter", "psutil", "watchdog", "mcp", "sqlite_utils", *(f"rolltop.{name}" for name in own.split())]
    assert set(late).isdisjoint(loaded)
