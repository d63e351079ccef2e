"""Long and rough runs that would not fit the tests. Each module is a program that fails by its exit status."""
