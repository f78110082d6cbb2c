AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: paylatch, a payment gateway

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: arm64 costs less, and needs `rustup target add aarch64-unknown-linux-gnu`.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Subscribed to the alarms' topic. AWS mails it a link to confirm.
  DeletionProtection:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether DynamoDB refuses to delete the table.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
  PublicRate:
    Type: Number
    Default: 100
    MinValue: 1
    MaxValue: 5000
    Description: Requests a second for each of creating orders, viewing them, and the other public routes together.
  CallbackRate:
    Type: Number
    Default: 500
    MinValue: 1
    MaxValue: 5000
    Description: Requests a second for each of the two callback routes.
  WorkerConcurrency:
    Type: Number
    Default: 10
    AllowedValues: [2, 5, 10, 25, 100, 250, 1000]
    Description: The most workers at once. Each runs up to ten tasks.
  RecursiveLoop:
    Type: String
    Default: Allow
    AllowedValues: [Terminate, Allow]
    Description: Whether Lambda drops what it takes for a loop between the worker and the queue. paylatch bounds its own chains.
  CreateDashboard:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether the stack has a CloudWatch dashboard. Beyond an account's first three, each costs $3 a month.
  KeepFormat1:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether plain orders are stored uncompressed, so that release 0.1 can read them after a rollback. It costs more.
  DomainName:
    Type: String
    Default: ""
    Description: A custom domain, such as pay.example.com.
  CertificateArn:
    Type: String
    Default: ""
    Description: An ACM certificate for DomainName, in the stack's region.

# A parameter arrives as text. AWS would convert it, but the emulator needs a number.
Mappings:
  Workers:
    "2": {Count: 2}
    "5": {Count: 5}
    "10": {Count: 10}
    "25": {Count: 25}
    "100": {Count: 100}
    "250": {Count: 250}
    "1000": {Count: 1000}

Rules:
  DomainNeedsCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs a CertificateArn.

Conditions:
  IsProtected: !Equals [!Ref DeletionProtection, "true"]
  HasDashboard: !Equals [!Ref CreateDashboard, "true"]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDomain: !And [!Not [!Equals [!Ref DomainName, ""]], !Not [!Equals [!Ref CertificateArn, ""]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 29
    LoggingConfig: {LogGroup: !Ref Log}
    Environment:
      Variables:
        PAYLATCH_TABLE: !Ref Table
        PAYLATCH_QUEUE_URL: !Ref Queue
        PAYLATCH_SECRET: !Ref Config
        PAYLATCH_METRICS: !Ref AWS::StackName
        PAYLATCH_KEEP_FORMAT_1: !Ref KeepFormat1

Resources:
  # `paylatch config push --stack NAME` finds the table and the secret by the stack's name.
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: due_in, AttributeType: S}
        - {AttributeName: due_at, AttributeType: S}
        - {AttributeName: shelf, AttributeType: S}
        - {AttributeName: file, AttributeType: S}
        - {AttributeName: rank, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_in, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: shelf
          KeySchema:
            - {AttributeName: shelf, KeyType: HASH}
            - {AttributeName: rank, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: file
          KeySchema:
            - {AttributeName: file, KeyType: HASH}
            - {AttributeName: rank, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      DeletionProtectionEnabled: !If [IsProtected, true, false]
      SSESpecification: {SSEEnabled: true}

  Config:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/config
      Description: Written by `paylatch config push`.
      # Never change this line: a stack update would then overwrite the pushed configuration.
      SecretString: "{}"

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      # Six times the worker's time-out, as Lambda advises. No task waits on this: the sweeper sends another message.
      VisibilityTimeout: 360
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # One group for all five functions, so that one search follows an order.
  Log:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      LogGroupName: !Sub /paylatch/${AWS::StackName}/functions
      RetentionInDays: !Ref LogRetentionDays

  # The roles are spelled out because SAM's own would allow every log group, and the worker every queue.
  LogAndRing:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Log.Arn
          - Effect: Allow
            # AWS covers a batch with the first. The emulator asks for the second, which grants nothing on AWS.
            Action: [sqs:SendMessage, sqs:SendMessageBatch]
            Resource: !GetAtt Queue.Arn

  # Every change is a read and a conditional write, under the current configuration. No function can delete or scan.
  Transact:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/config-??????

  List:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:BatchGetItem
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub ${Table.Arn}/index/shelf

  # Finds orders by their reference or their customer, and what is filed under an order.
  Search:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub ${Table.Arn}/index/file

  OrdersRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogAndRing, !Ref Transact, !Ref List, !Ref Search]

  Orders:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: orders}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-orders
      CodeUri: ..
      Role: !GetAtt OrdersRole.Arn

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogAndRing, !Ref Transact]

  Intake:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: intake}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-intake
      CodeUri: ..
      Role: !GetAtt IntakeRole.Arn

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogAndRing, !Ref Transact, !Ref List, !Ref Search]

  Admin:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: admin}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admin
      CodeUri: ..
      Role: !GetAtt AdminRole.Arn
      # Lambda gives a whole core at this size, which a month's report needs. The function seldom runs.
      MemorySize: 1769

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogAndRing, !Ref Transact, !Ref List]
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt Queue.Arn

  Worker:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: worker}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-worker
      CodeUri: ..
      Role: !GetAtt WorkerRole.Arn
      Timeout: 60
      RecursiveLoop: !Ref RecursiveLoop
      Events:
        Doorbell:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !FindInMap [Workers, !Ref WorkerConcurrency, Count]}

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogAndRing]
      Policies:
        - PolicyName: sweeper
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub "${Table.Arn}/index/due", !Sub "${Table.Arn}/index/shelf"]

  Sweeper:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: sweeper}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sweeper
      CodeUri: ..
      Role: !GetAtt SweeperRole.Arn
      Timeout: 55
      # The next sweep is a minute away, so one that failed or was held up is not run later.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        EveryMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  # A named stage would be put in front of every path that the functions see.
  Stage:
    Type: AWS::ApiGatewayV2::Stage
    DependsOn: [OrdersRoute, NewOrderRoute, ViewOrderRoute, CallbackRoute, WebhookRoute]
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      # Each route has a bucket of its own, so a flood on one turns away nothing on another.
      DefaultRouteSettings: {ThrottlingRateLimit: 25, ThrottlingBurstLimit: 50}
      RouteSettings:
        $default: {ThrottlingRateLimit: !Ref PublicRate, ThrottlingBurstLimit: !Ref PublicRate}
        POST /api/v2/orders: {ThrottlingRateLimit: !Ref PublicRate, ThrottlingBurstLimit: !Ref PublicRate}
        GET /api/v2/orders/{order_no}: {ThrottlingRateLimit: !Ref PublicRate, ThrottlingBurstLimit: !Ref PublicRate}
        POST /api/v2/callback/{proxy+}: {ThrottlingRateLimit: !Ref CallbackRate, ThrottlingBurstLimit: !Ref CallbackRate}
        POST /api/webhooks/{proxy+}: {ThrottlingRateLimit: !Ref CallbackRate, ThrottlingBurstLimit: !Ref CallbackRate}
      # No path and no address: a path can hold an order's number or a search for a buyer.
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLog.Arn
        Format: '{"id":"$context.requestId","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency"}'

  AccessLog:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/paylatch/${AWS::StackName}/access
      RetentionInDays: !Ref LogRetentionDays

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties:
      ApiId: !Ref Api
      DomainName: !Ref Domain
      Stage: !Ref Stage

  OrdersIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Orders.Arn
      PayloadFormatVersion: "2.0"

  OrdersPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Orders
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  OrdersRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${OrdersIntegration}

  NewOrderRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/v2/orders
      Target: !Sub integrations/${OrdersIntegration}

  # What open pay pages poll.
  ViewOrderRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /api/v2/orders/{order_no}
      Target: !Sub integrations/${OrdersIntegration}

  IntakeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Intake.Arn
      PayloadFormatVersion: "2.0"

  IntakePermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Intake
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  CallbackRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/v2/callback/{proxy+}
      Target: !Sub integrations/${IntakeIntegration}

  WebhookRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /api/webhooks/{proxy+}
      Target: !Sub integrations/${IntakeIntegration}

  AdminIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Admin.Arn
      PayloadFormatVersion: "2.0"

  AdminPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref Admin
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  AdminRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /api/v2/admin/{proxy+}
      Target: !Sub integrations/${AdminIntegration}

  ConsoleFrontRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /admin
      Target: !Sub integrations/${AdminIntegration}

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /admin/{proxy+}
      Target: !Sub integrations/${AdminIntegration}

  # Not encrypted: CloudWatch cannot publish under SNS's own key, and an alarm holds only its name and a number.
  Alarms:
    Type: AWS::SNS::Topic

  AlarmMail:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref Alarms
      Protocol: email
      Endpoint: !Ref AlarmEmail

  # docs/operate/runbook.md has an entry for each alarm.
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: The worker could not handle a message in five tries.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailedTasksAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-failed-tasks
      AlarmDescription: A task has run out of tries.
      Namespace: paylatch
      MetricName: FailedTasks
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref Alarms]

  OverdueTaskAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-overdue-task
      AlarmDescription: A task has been due for over five minutes.
      Namespace: paylatch
      MetricName: OverdueSeconds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: ignore
      AlarmActions: [!Ref Alarms]

  UnsentAlertAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-unsent-alert
      AlarmDescription: The desk or the pager has not accepted an alert in five minutes.
      Namespace: paylatch
      MetricName: UnsentAlertSeconds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: ignore
      AlarmActions: [!Ref Alarms]

  OpenCasesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-open-cases
      AlarmDescription: A case waits for a person.
      Namespace: paylatch
      MetricName: OpenCases
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref Alarms]

  OutagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-outage
      AlarmDescription: An account or a business system has been failing for longer than alert_after.
      Namespace: paylatch
      MetricName: Outages
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref Alarms]

  SilentSweeperAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-silent-sweeper
      AlarmDescription: No sweep has finished in ten minutes.
      Namespace: paylatch
      MetricName: OverdueSeconds
      Dimensions: [{Name: Stack, Value: !Ref "AWS::StackName"}]
      Statistic: SampleCount
      Period: 60
      EvaluationPeriods: 10
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-5xx
      AlarmDescription: The API gave more than two 5xx replies in five minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 2
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # API Gateway has no metric of its own for throttled requests.
  ThrottledRequests:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref AccessLog
      FilterPattern: '{ $.status = "429" }'
      MetricTransformations:
        - {MetricNamespace: !Sub "paylatch/${AWS::StackName}", MetricName: ThrottledRequests, MetricValue: "1"}

  ApiThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-api-throttles
      AlarmDescription: API Gateway is turning requests away.
      Namespace: !Sub paylatch/${AWS::StackName}
      MetricName: ThrottledRequests
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # For the whole region, since every function there draws on one limit.
  LambdaThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-lambda-throttles
      AlarmDescription: Lambda is turning invocations away in this region.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # A throttled index throttles the write to the table, and is counted here.
  TableThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-table-throttles
      AlarmDescription: DynamoDB is throttling commits.
      Namespace: AWS/DynamoDB
      MetricName: ThrottledRequests
      Dimensions: [{Name: TableName, Value: !Ref Table}, {Name: Operation, Value: TransactWriteItems}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # A commit of one item is a PutItem, which AWS counts apart from transactions.
  PutThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-put-throttles
      AlarmDescription: DynamoDB is throttling commits of one item.
      Namespace: AWS/DynamoDB
      MetricName: ThrottledRequests
      Dimensions: [{Name: TableName, Value: !Ref Table}, {Name: Operation, Value: PutItem}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ReadThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-read-throttles
      AlarmDescription: DynamoDB is throttling reads of items.
      Namespace: AWS/DynamoDB
      MetricName: ReadThrottleEvents
      Dimensions: [{Name: TableName, Value: !Ref Table}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DroppedRecursionAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dropped-recursion
      AlarmDescription: Lambda took a chain of messages for a loop, and dropped one.
      Namespace: AWS/Lambda
      MetricName: RecursiveInvocationsDropped
      Dimensions: [{Name: FunctionName, Value: !Ref Worker}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "properties": {"title": "Payments and failures", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["paylatch", "Payments", "Stack", "${AWS::StackName}"],
            ["paylatch", "WrongSignIns", "Stack", "${AWS::StackName}"],
            ["paylatch", "RejectedCallbacks", "Stack", "${AWS::StackName}"],
            ["paylatch", "FailedCalls", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Needs a person", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["paylatch", "OpenCases", "Stack", "${AWS::StackName}"],
            ["paylatch", "Outages", "Stack", "${AWS::StackName}"],
            ["paylatch", "FailedTasks", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Seconds behind", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["paylatch", "OverdueSeconds", "Stack", "${AWS::StackName}"],
            ["paylatch", "UnsentAlertSeconds", "Stack", "${AWS::StackName}"],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${Queue.QueueName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"],
            ["paylatch/${AWS::StackName}", "ThrottledRequests"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Duration, p99", "region": "${AWS::Region}", "stat": "p99", "metrics": [
            ["AWS/Lambda", "Duration", "FunctionName", "${Orders}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${Intake}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${Admin}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${Worker}"],
            ["AWS/Lambda", "Duration", "FunctionName", "${Sweeper}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Table", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${Table}"],
            ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${Table}"],
            ["AWS/DynamoDB", "TransactionConflict", "TableName", "${Table}"]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The `public_url` for paylatch.toml.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt Api.ApiEndpoint]
  ApiId:
    Value: !Ref Api
  DomainTarget:
    Condition: HasDomain
    Description: Point DomainName at this, with a CNAME or an alias record.
    Value: !GetAtt Domain.RegionalDomainName
  AlarmsTopicArn:
    Value: !Ref Alarms
  DeadLettersUrl:
    Value: !Ref DeadLetters
