"""AMLSEN-LSSVM (Yu, Tang, Zhang and Wang 2021, doi:10.32604/iasc.2021.016981)."""
