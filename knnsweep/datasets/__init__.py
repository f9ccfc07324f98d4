"""Where rows come from: arrays, files, named sets and data stores."""
