"""What a few assays say of a change, and which assay would teach most."""
