"""What an analysis shows, in plain words, and never more than its tests do.

A conclusion is data. It is made here, from the stored tables, and report/ only typesets it.
"""
