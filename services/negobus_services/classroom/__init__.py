"""A class of students who negotiate on their phones, and the pages of their lecturer."""
