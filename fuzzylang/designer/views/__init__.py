"""The parts of the page. Each follows the session, and changes it only through edits."""
