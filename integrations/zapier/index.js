const { version: platformVersion } = require('zapier-platform-core');

const { version } = require('./package.json');

const byKey = (...operations) => Object.fromEntries(operations.map((each) => [each.key, each]));

module.exports = {
  version,
  platformVersion,
  // Runhold has its own rule for blank fields.
  flags: { cleanInputData: false },
  authentication: require('./authentication'),
  triggers: byKey(...require('./triggers/instant'), require('./triggers/run-ready')),
  creates: byKey(
    require('./creates/ask'),
    require('./creates/take'),
    require('./creates/finish'),
    require('./creates/save-checkpoint'),
    require('./creates/begin-effect'),
    require('./creates/finish-effect'),
    require('./creates/stop-run'),
    require('./creates/claim-run'),
    require('./creates/complete-run'),
  ),
  searches: byKey(require('./searches/find-run')),
};
