"""`python -m softassay`."""

from softassay.cli import main

if __name__ == "__main__":
    main()
