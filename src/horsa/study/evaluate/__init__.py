"""Groups of subjects: which model explains them, and on which items does it fail?"""
