"""The records that the API shows and the store keeps."""
