"""The project's own instructions to agents."""

from rolltop.agent.prompt import Fact
from rolltop.workspace.workspace import Workspace


def project_instructions(workspace: Workspace) -> Fact:
    path = workspace.root / "AGENTS.md"
    text = path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""
    return Fact("instructions", "Project instructions (AGENTS.md)", text)
