"""What the server does around the screens: the gate, sign-in, logs and start-up."""
