"""`python -m fuzzylang`."""

from fuzzylang.cli import main

if __name__ == "__main__":
    main()
