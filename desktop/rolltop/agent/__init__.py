"""The loop, the session around it and the gate in front of the tools."""
