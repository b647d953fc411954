"""Tables, curves and the HTML report, made from run records alone."""
