terraform {
  backend "local" {
    path = "terraform.tfstate"
  }
}

resource "terraform_data" "freeze" {
  triggers_replace = {
    deploy = plantimestamp()
  }

  provisioner "local-exec" {
    interpreter = [
      "node",
      "../../../dist/cli/main.js",
      "migration",
      "step",
    ]
    command     = "freeze"
    environment = {
      RUNWAY_MOVE         = "{\"version\":1,\"workload\":\"web\",\"environments\":[\"staging\",\"production\"],\"from\":{\"name\":\"canonical\",\"url\":\"https://gitlab.example.com\",\"project\":\"platform/runway/deployments/web\"},\"to\":{\"name\":\"ops\",\"url\":\"https://ops.example.com\",\"project\":\"platform/runway/deployments/web\"},\"others\":[]}"
      RUNWAY_MOVE_STARTED = plantimestamp()
    }
  }
}

resource "terraform_data" "copy" {
  triggers_replace = {
    deploy = plantimestamp()
  }
  depends_on       = [terraform_data.freeze]

  provisioner "local-exec" {
    interpreter = [
      "node",
      "../../../dist/cli/main.js",
      "migration",
      "step",
    ]
    command     = "copy"
    environment = {
      RUNWAY_MOVE         = "{\"version\":1,\"workload\":\"web\",\"environments\":[\"staging\",\"production\"],\"from\":{\"name\":\"canonical\",\"url\":\"https://gitlab.example.com\",\"project\":\"platform/runway/deployments/web\"},\"to\":{\"name\":\"ops\",\"url\":\"https://ops.example.com\",\"project\":\"platform/runway/deployments/web\"},\"others\":[]}"
      RUNWAY_MOVE_STARTED = plantimestamp()
    }
  }
}

resource "terraform_data" "verify" {
  triggers_replace = {
    deploy = plantimestamp()
  }
  depends_on       = [terraform_data.copy]

  provisioner "local-exec" {
    interpreter = [
      "node",
      "../../../dist/cli/main.js",
      "migration",
      "step",
    ]
    command     = "verify"
    environment = {
      RUNWAY_MOVE         = "{\"version\":1,\"workload\":\"web\",\"environments\":[\"staging\",\"production\"],\"from\":{\"name\":\"canonical\",\"url\":\"https://gitlab.example.com\",\"project\":\"platform/runway/deployments/web\"},\"to\":{\"name\":\"ops\",\"url\":\"https://ops.example.com\",\"project\":\"platform/runway/deployments/web\"},\"others\":[]}"
      RUNWAY_MOVE_STARTED = plantimestamp()
    }
  }
}

resource "terraform_data" "cutover" {
  triggers_replace = {
    deploy = plantimestamp()
  }
  depends_on       = [terraform_data.verify]

  provisioner "local-exec" {
    interpreter = [
      "node",
      "../../../dist/cli/main.js",
      "migration",
      "step",
    ]
    command     = "cutover"
    environment = {
      RUNWAY_MOVE         = "{\"version\":1,\"workload\":\"web\",\"environments\":[\"staging\",\"production\"],\"from\":{\"name\":\"canonical\",\"url\":\"https://gitlab.example.com\",\"project\":\"platform/runway/deployments/web\"},\"to\":{\"name\":\"ops\",\"url\":\"https://ops.example.com\",\"project\":\"platform/runway/deployments/web\"},\"others\":[]}"
      RUNWAY_MOVE_STARTED = plantimestamp()
    }
  }
}
