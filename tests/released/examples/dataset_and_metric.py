import numpy as np

import facebench


@facebench.register_dataset("mine")
class Mine(facebench.Dataset):
    scheme_names = ("68",)

    def read(self, split, boxes):
        for image in sorted((self.folder / split).glob("*.png")):
            points = np.load(image.with_suffix(".npy"))  # (68, 2): x, y, 0-based
            yield facebench.Face(
                f"{split}/{image.stem}", {"68": points}, facebench.ImageFile(image)
            )


@facebench.register_metric("nme_mouth")
def nme_mouth(scored):
    return scored.errors[:, scored.scheme.regions["mouth"]].mean()
