"""For those who maintain operators: their catalogue, and checks of their parts."""
