"""Spells labels as users write them."""

visibility("private")

def label_text(label):
    return "{}//{}:{}".format("@" + label.repo_name.replace("+", "~").split("~")[-1] if label.repo_name else "", label.package, label.name)
