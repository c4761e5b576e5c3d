"""Why one system makes more or fewer errors than another: which errors, where, and the likely cause."""
