"""The browser designer. The .fz text is its only state, and every gesture is an edit of that text.

`session` holds the text, `views` show it, and `tasks` run in worker processes, so that the server
never waits for Numba or for a long computation.
"""
