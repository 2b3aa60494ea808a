"""``python -m credalnet``."""

from credalnet._cli import main

if __name__ == "__main__":
    main()
