frazil_layer(core)
