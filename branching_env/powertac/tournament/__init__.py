"""Playing for real: a policy as an ordinary broker on an unpatched server, by the wall clock."""
