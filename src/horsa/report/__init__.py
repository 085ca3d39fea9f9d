"""The verdict, figures and the HTML page, from a result alone."""
