"""Tables for spreadsheets and plots."""
