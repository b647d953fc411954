name: folder
root: null
scheme: "68" # Or 29, 84, or a YAML file.
origin: null # 1 for .pts files and 0 for COCO.
test_share: null
upright: true
